"""Killing a flag changes the code path, not the payments that the new path has already written."""

from typing import Any

from dagstack.config import Config, check_rollback

Payment = dict[str, Any]

FLAG = "checkout_split_payment"


def old_reader(payment: Payment) -> int:
    """What the code before the flag does with a stored payment."""
    return int(payment["amount_cents"])


def report(moment: str, payments: list[Payment]) -> None:
    for violation in check_rollback(payments, old_reader, id=lambda payment: payment["id"]):
        print(f"{moment}: record {violation.index} ({violation.id}): {violation.detail}")


def main() -> None:
    with Config({"flags": {FLAG: {"allow": ["vip-1"]}}}) as config:
        flags = config.flags()
        payments: list[Payment] = []

        def pay(customer_id: str, cents: int) -> None:
            number = len(payments) + 1
            if flags.enabled(FLAG, customer_id):
                payments.append({"id": f"p-{number}", "intent_id": f"intent-{number}"})
            else:
                payments.append({"id": f"p-{number}", "amount_cents": cents})

        for customer_id in ("customer-1", "vip-1", "customer-2"):
            pay(customer_id, 1250)
        report("before the kill", payments)

        flags.kill(FLAG)
        pay("vip-1", 1250)
        report("after the kill", payments)


if __name__ == "__main__":
    main()
