"""The shop demo's data: a made-up grocer, and a year of orders by simulated customers."""

import csv
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from random import Random
from typing import NamedTuple

CUSTOMERS, GUEST_ORDERS = 600, 500
DAYS = 365
RETURN_CHANCE = 0.01

# What is bought together, by aisle. Equipment, marked with *, is bought once.
BUNDLES = {
    "Italian": [
        "Spaghetti 1.9, Tomato passata 1.4, Parmesan 6.5, Basil pesto 3.2, Colander* 12",
        "Pizza flour 2.4, Dried yeast 1.1, Mozzarella 2.8, Oregano 1.6, Pizza stone* 29",
        "Arborio rice 3.1, Dried porcini 5.9, Vegetable stock 1.8, White wine 8.5",
    ],
    "Asian": [
        "Sushi rice 3.6, Nori sheets 2.9, Wasabi 2.2, Rice vinegar 2.5, Bamboo mat* 4",
        "Coconut milk 1.7, Green curry paste 2.6, Jasmine rice 3.3, Fish sauce 2.4, Wok* 34",
        "Ramen noodles 2.1, White miso 4.4, Chilli oil 3.9, Soy sauce 2.3",
    ],
    "Coffee and tea": [
        "Espresso beans 11, Oat milk 1.9, Amaretti 3.7, Moka pot* 27, Coffee grinder* 49",
        "Earl Grey 4.2, Shortbread 2.9, Wildflower honey 5.5, Teapot* 24",
        "Matcha 14, Mochi 4.6, Sencha 6.8, Bamboo whisk* 13",
    ],
    "Baking": [
        "Bread flour 2.2, Rye flour 2.7, Sea salt 1.5, Proving basket* 15, Dutch oven* 79",
        "Dark chocolate 3.1, Cocoa powder 3.8, Brown sugar 1.8, Vanilla pods 6.9, Cake tin* 14",
    ],
    "Mexican": [
        "Corn tortillas 2.3, Black beans 1.2, Chipotle paste 2.8, Salsa verde 3, Limes 1.5",
        "Tortilla chips 2, Jalapeños 1.9, Cheddar 4.3, Avocados 2.6",
    ],
    "Breakfast": [
        "Rolled oats 1.8, Maple syrup 6.2, Blueberries 3.4, Greek yoghurt 2.5",
        "Sourdough loaf 4.1, Salted butter 2.9, Marmalade 3.2, Free-range eggs 3.3, Toaster* 39",
    ],
}
LINE_COLUMNS = ["order_id", "customer_id", "sku", "type", "quantity", "price", "date"]


class Product(NamedTuple):
    sku: int
    title: str
    category: str
    price: float
    lasts: bool


def write_sample_shop(folder: Path, now: datetime, seed: int = 0) -> tuple[Path, Path]:
    """The files of its products and of its order lines, which end at `now`."""
    random, bundles = Random(seed), _bundles()
    products = [
        (*product[:4], random.random() > 0.08, f"{product.category}: goes with {bundle[0].title}.")
        for bundle in bundles
        for product in bundle
    ]
    tables: dict[Path, list[Sequence[object]]] = {
        folder / "products.csv": [
            ("sku", "title", "category", "price", "in_stock", "description"),
            *products,
        ],
        folder / "orders.csv": [LINE_COLUMNS, *_lines(random, bundles, now)],
    }
    for path, rows in tables.items():
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    products_file, orders_file = tables
    return products_file, orders_file


def _bundles() -> list[list[Product]]:
    bundles, sku = [], 0
    for category, listed in BUNDLES.items():
        for bundle in listed:
            entries = (entry.rpartition(" ") for entry in bundle.split(", "))
            bundles.append(
                [
                    Product(sku := sku + 1, name.rstrip("*"), category, float(price), "*" in name)
                    for name, _, price in entries
                ]
            )
    return bundles


def _lines(
    random: Random, bundles: list[list[Product]], now: datetime
) -> Iterator[tuple[object, ...]]:
    """Each customer has two favourite aisles, and each bundle a season."""
    seasons, order_id = [random.uniform(0, DAYS) for _ in bundles], 1000
    for number in range(1, CUSTOMERS + GUEST_ORDERS + 1):
        customer = f"simulated-{number}" if number <= CUSTOMERS else ""
        aisles, owned = random.sample(list(BUNDLES), 2), set[Product]()
        tastes = [random.expovariate(0.1 if b[0].category in aisles else 2) for b in bundles]
        ages = [random.uniform(0, DAYS) for _ in range(random.randint(1, 14) if customer else 1)]
        for age in sorted(ages, reverse=True):
            odds = [x * (1 + 2 * (abs(age - s) < 30)) for x, s in zip(tastes, seasons, strict=True)]
            offered = [p for bundle in random.choices(bundles, odds, k=2) for p in bundle]
            order_id, at = order_id + 1, now - timedelta(days=age)
            for product in dict.fromkeys(offered):
                if product in owned or random.random() > (0.3 if product.lasts else 0.7):
                    continue
                owned.update([product] * product.lasts)
                line = order_id, customer, product.sku
                quantity = 1 if product.lasts else random.randint(1, 3)
                yield *line, "purchase", quantity, product.price, at.isoformat(timespec="seconds")
                if age > 3 and random.random() < RETURN_CHANCE:
                    later = (at + timedelta(days=3)).isoformat(timespec="seconds")
                    yield *line, "return", quantity, product.price, later
