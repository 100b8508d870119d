"""Counts the orders that come from known customers."""

customers = [f"customer-{number}" for number in range(5000)]
orders = [f"customer-{number * 7 % 10000}" for number in range(25000)]


def is_known(name: str) -> bool:
    return name in customers


count = 0
for order in orders:
    count += is_known(order)
print(count)
