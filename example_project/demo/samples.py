"""Made-up history for the shop's first day. Each row says that it is a sample."""

from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path
from random import Random
from uuid import UUID

from django.core.files import File
from django.utils import timezone

from aigateway import AiProvenance
from aigateway.models import AiDailyTotal, AiGlossaryTerm
from aigateway.services import reports
from example_project.shop.ai import copywriter
from example_project.shop.models import Order, Product, Review

DAYS = 31
PICTURES = Path(__file__).parent / "pictures"
# The script says "cadeau" for a gift, so that one translation is flagged.
GLOSSARY = {"bergamot": "bergamote", "gift": "présent", "Earl Grey": ""}
MARKED = ["tieguanyin", "silver-needle", "vanilla-rooibos"]
REVIEWS = [
    ("assam-breakfast", 5, "Strong enough to replace my coffee."),
    ("earl-grey", 2, "The lid was dented, and the scent had faded."),
    ("sencha", 5, "Very fresh. Mind the temperature, or it turns bitter."),
    ("sencha", 4, "Lovely, though I would like a larger tin."),
    ("jasmine-pearls", 5, "Bought as a gift, then bought again for myself."),
    ("tieguanyin", 4, "The third brew is the best."),
    ("silver-needle", 3, "Delicate, but too often sold out."),
    ("vanilla-rooibos", 5, "Good iced, with a slice of orange."),
    ("chamomile", 1, "The parcel took twelve days to arrive."),
    ("chamomile", 5, "Whole flowers, and no dust at the bottom."),
]
# Usages of their own, so that no real budget counts them: calls a day, tokens read and written.
USAGES = {
    "sample.chat": (45, 900, 110),
    "sample.descriptions": (8, 250, 180),
    "sample.staff_assistant": (5, 3200, 260),
}


def days() -> list[date]:
    return [timezone.localdate() - timedelta(ago) for ago in reversed(range(DAYS))]


def customer(number: int) -> str:
    return f"Sample customer {number}"


def add_pictures() -> None:
    for product in Product.objects.all():
        path = PICTURES / f"{product.slug}.png"
        with path.open("rb") as picture:
            product.picture.save(path.name, File(picture))


def add_glossary() -> None:
    for term, french in GLOSSARY.items():
        AiGlossaryTerm.objects.create(term=term, language="fr", translation=french)


def add_marks() -> None:
    mark = AiProvenance(copywriter.id, "sample", timezone.now(), UUID(int=0))
    Product.objects.filter(slug__in=MARKED).update(provenance=mark)


def add_orders() -> None:
    dice = Random(0)
    teas = list(Product.objects.all())
    orders = []
    for age, day in zip(reversed(range(DAYS)), days(), strict=True):
        for _ in range(dice.randint(1, 3)):
            tea = dice.choice(teas)
            quantity = dice.randint(1, 4)
            number = dice.randint(1, 30)
            ended = Order.Status.REFUNDED if dice.random() < 0.08 else Order.Status.SHIPPED
            orders.append(
                Order(
                    placed_on=day,
                    customer=customer(number),
                    email=f"customer{number}@example.invalid",
                    status=Order.Status.PAID if age < 2 else ended,
                    product=tea,
                    quantity=quantity,
                    total=tea.price * quantity,
                )
            )
    Order.objects.bulk_create(orders)


def add_reviews() -> None:
    teas = Product.objects.in_bulk(field_name="slug")
    Review.objects.bulk_create(
        Review(product=teas[slug], author=customer(number), rating=rating, text=text)
        for number, (slug, rating, text) in enumerate(REVIEWS, 1)
    )


def add_consumption() -> Decimal:
    """Daily totals, with no call in the log. Returns what they add to this month's spend."""
    dice = Random(0)
    totals = []
    for day in days():
        for usage, (usual, read, written) in USAGES.items():
            calls = round(usual * dice.uniform(0.5, 1.3) * (1.5 if day.weekday() > 4 else 1))
            totals.append(
                AiDailyTotal(
                    day=day,
                    usage_id=usage,
                    provider="sample",
                    model="sample",
                    currency="USD",
                    status="succeeded",
                    count=calls,
                    input_tokens=calls * read,
                    output_tokens=calls * written,
                    cost=Decimal(calls * (read + 4 * written)) / 1_000_000,
                )
            )
    AiDailyTotal.objects.bulk_create(totals)
    return reports.overview().spent
