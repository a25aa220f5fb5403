"""An answer's Markdown as a tree of plain data, from which the widget builds its elements.

No HTML travels to the browser, so none can come from the model, and the widget needs neither a
parser of its own nor an exception to a content security policy. A node is a string, or a dict with
a `tag`, its `children`, and `href`, `start` or `align` where they apply.
"""

import re
from collections.abc import Container, Iterable
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

Node = str | dict[str, Any]

# Text that is still open is parsed at each piece up to this length, and beyond it each time that
# it has grown by a share. Otherwise a long table would take quadratic time.
ALWAYS_PARSED_CHARACTERS = 400
GROWTH_BEFORE_PARSING = 0.05
# The last block can still join the one before it, as "2" becomes a list's item with its ".".
OPEN_BLOCKS = 2
MAX_NESTING = 20

UNFINISHED_LINK = re.compile(r"!?\[([^\[\]\n]{0,200})(?:\](?:\([^()\s]{0,500})?)?\Z")


@cache
def parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    made = MarkdownIt("commonmark", {"html": False, "linkify": True})
    made.enable(["table", "strikethrough", "linkify"])
    # Models indent prose freely. References and underlined headings would change earlier blocks.
    made.disable(["code", "reference", "lheading"])
    # `nodes_of()` decides, and shows the label of a link that it refuses.
    made.validateLink = lambda url: True  # type: ignore[method-assign]
    return made


def addresses_in(text: str) -> list[str]:
    """The web and e-mail addresses that stand in plain text."""
    finder = parser().linkify
    assert finder
    return [found.url for found in finder.match(text) or () if found.schema]


def render(text: str, links: Container[str], *, whole: bool = True) -> list[Node]:
    """`links` holds the addresses that may be live."""
    return nodes_in(parse(text if whole else mended(text)), links)


def parse(text: str) -> list["SyntaxTreeNode"]:
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

    tokens = parser().parse(text)
    for token in tokens:
        # The parser limits how deep blocks nest, but not emphasis.
        if nesting(token.children or []) > MAX_NESTING:
            token.children = [Token("text", "", 0, content=token.content)]
    return SyntaxTreeNode(tokens).children


def nesting(tokens: list["Token"]) -> int:
    """A picture's description is counted too, since its tokens hang from the picture's."""
    own = max(accumulate(token.nesting for token in tokens), default=0)
    return own + max((nesting(token.children) for token in tokens if token.children), default=0)


def mended(text: str) -> str:
    """Text that stops in a link or in bold, as it reads without their half-written signs."""
    text = UNFINISHED_LINK.sub(r"\1", text)
    if text.rpartition("\n")[2].count("**") % 2:
        before, _, bold = text.rpartition("**")
        bold = bold.rstrip("* ")
        if not bold.startswith(" "):
            return f"{before}**{bold}**" if bold else before
    return text


def nodes_in(parsed: Iterable["SyntaxTreeNode"], links: Container[str]) -> list[Node]:
    return [node for each in parsed for node in nodes_of(each, links) if node]


def nodes_of(parsed: "SyntaxTreeNode", links: Container[str]) -> list[Node]:
    match parsed.type:
        case "text" | "text_special":
            return [parsed.content]
        case "softbreak" | "hardbreak":
            return [element("br", [])]
        case "code_inline":
            return [element("code", [parsed.content])]
        case "fence":
            return [element("pre", [parsed.content.removesuffix("\n")])]
    children = nodes_in(parsed.children, links)
    match parsed.type:
        case "link" if (url := str(parsed.attrs["href"])) in links:
            return [element("a", children or [url], href=url)]
        case "link" | "image" | "inline":
            return children
        case "paragraph" if parsed.hidden:
            return children
        case "heading":
            # The page has an outline of its own.
            return [element("p", [element("strong", children)])]
        case "ordered_list":
            return [element("ol", children, start=parsed.attrs.get("start", 1))]
        case "th" | "td" if style := parsed.attrs.get("style"):
            return [element(parsed.tag, children, align=str(style).removeprefix("text-align:"))]
    return [element(parsed.tag, children)]


def element(tag: str, children: list[Node], **attributes: object) -> Node:
    return {"tag": tag, "children": children, **attributes}


class MarkdownStream:
    """Renders text as it grows. An update replaces the blocks from number `start` on."""

    def __init__(self, links: Container[str]) -> None:
        self.links = links
        self.closed_blocks = 0
        self.open_text = ""
        self.unparsed_characters = 0

    def add(self, text: str) -> dict[str, Any] | None:
        """An update, if one is due."""
        # Lines are counted below, and the parser would take a carriage return for the end of one.
        self.open_text += text.replace("\r", "")
        self.unparsed_characters += len(text)
        length = len(self.open_text)
        is_short = length <= ALWAYS_PARSED_CHARACTERS
        if is_short or self.unparsed_characters >= length * GROWTH_BEFORE_PARSING:
            return self.update(whole=False)
        return None

    def update(self, *, whole: bool) -> dict[str, Any]:
        blocks = parse(self.open_text if whole else mended(self.open_text))
        update = {"start": self.closed_blocks, "blocks": nodes_in(blocks, self.links)}
        self.unparsed_characters = 0
        if len(blocks) > OPEN_BLOCKS and (lines := blocks[-OPEN_BLOCKS].map):
            self.open_text = self.open_text.split("\n", lines[0])[-1]
            self.closed_blocks += len(blocks) - OPEN_BLOCKS
        return update
