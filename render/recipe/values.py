"""Kinds of values that several of a recipe's tables take."""

from typing import Annotated

from pydantic import AfterValidator, Field

Share = Annotated[float, Field(ge=0, le=1)]


def within(least: float, most: float) -> AfterValidator:
    """Annotates a range whose ends must lie between these."""

    def check(span: tuple[float, float]) -> tuple[float, float]:
        if span[0] < least or span[1] > most:
            raise ValueError(f"is out of range. Keep it from {least:g} to {most:g}.")
        return span

    return AfterValidator(check)
