from tests.builtin_tools.fixtures import *  # noqa: F403
from tests.builtin_tools.planting import planted  # noqa: F401
from tests.builtin_tools.scratch import site  # noqa: F401
from tests.tools.fixtures import _tidying_is_due  # noqa: F401
