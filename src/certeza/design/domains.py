"""Domains, and the breakdowns that split a survey's rows into them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from certeza import limits
from certeza.arrays import Integers

NATIONAL = "national"
# The nation's code, and the period of a survey that has none.
ALL = "all"
# Its domain and code.
NATION = (NATIONAL, ALL)

# How settings and posteriors name one domain.
domain_name = pl.concat_str("domain", "code", separator="=")


class Role(StrEnum):
    NATION = NATIONAL
    REGION = "region"
    GROUP = "breakdown"


class Domain(NamedTuple):
    """A group of rows, with a code and a label for each column of its breakdown."""

    codes: tuple[str, ...]
    labels: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Breakdown:
    """Domains that share no row: the nation, a column's groups, or a crossing of columns."""

    role: Role
    columns: tuple[str, ...]
    # What readers call each column.
    titles: tuple[str, ...]
    # In natural order.
    domains: Sequence[Domain]
    # (rows,) each row's position in `domains`, or -1 where it belongs to none.
    index: Integers = field(repr=False)

    @classmethod
    def nation(cls, rows: int) -> Self:
        return cls(Role.NATION, (), (), [Domain((), ())], np.zeros(rows, dtype=np.int32))

    @classmethod
    def of(
        cls,
        column: str,
        codes: Sequence[str],
        index: Integers,
        labels: Sequence[str] | None = None,
        title: str | None = None,
        role: Role = Role.GROUP,
    ) -> Self:
        limit_domains(len(codes), f'in column "{column}"')
        pairs = zip(codes, labels or codes, strict=True)
        domains = [Domain((code,), (label,)) for code, label in pairs]
        return cls(role, (column,), (title or column,), domains, index)

    def cross(self, other: Self) -> Self:
        """The pairs of domains that share a row."""
        inside = (self.index >= 0) & (other.index >= 0)
        rows = slice(None) if inside.all() else np.flatnonzero(inside)
        index = np.full_like(self.index, -1)
        index[rows], firsts, seconds = number_pairs(
            self.index[rows], other.index[rows], len(self.domains), len(other.domains)
        )
        limit_domains(firsts.size, f'in "{self.name}:{other.name}"')
        pairs = ((self.domains[a], other.domains[b]) for a, b in zip(firsts, seconds, strict=True))
        domains = [Domain(a.codes + b.codes, a.labels + b.labels) for a, b in pairs]
        columns, titles = self.columns + other.columns, self.titles + other.titles
        return type(self)(Role.GROUP, columns, titles, domains, index)

    # The outputs' text is made here, and never parsed.

    @property
    def name(self) -> str:
        return ":".join(self.columns) or NATIONAL

    @property
    def label(self) -> str:
        return " × ".join(self.titles)

    @cached_property
    def codes(self) -> list[str]:
        return [":".join(domain.codes) or ALL for domain in self.domains]

    @cached_property
    def labels(self) -> list[str]:
        return [": ".join(domain.labels) for domain in self.domains]


def domain_table(breakdowns: Sequence[Breakdown]) -> pl.DataFrame:
    """A row for each domain, with its parts and the `region` in which it lies, if any."""
    region = next((each.name for each in breakdowns if each.role is Role.REGION), None)
    parts = pl.List(pl.String)
    schema = {"domain": pl.String, "code": pl.String, "role": pl.String, "region": pl.String}

    def rows(each: Breakdown) -> Iterable[tuple]:
        at = each.columns.index(region) if region in each.columns else None
        for code, domain in zip(each.codes, each.domains, strict=True):
            inside = None if at is None else domain.codes[at]
            yield each.name, code, each.role.value, inside, each.columns, each.titles, *domain

    return pl.DataFrame(
        [row for each in breakdowns for row in rows(each)],
        pl.Schema(schema | dict.fromkeys(["columns", "titles", "codes", "labels"], parts)),
        orient="row",
    )


def limit_domains(count: int, where: str) -> None:
    limits.enforce(count, limits.DOMAINS, f"domains {where}", "Ask for fewer or coarser ones.")


def number_pairs(
    first: Integers, second: Integers, firsts: int, seconds: int
) -> tuple[Integers, Integers, Integers]:
    """Number the distinct pairs in order: each element's number, then each pair's two members."""
    key = np.multiply(first, seconds, dtype=np.int64)
    key += second
    if firsts * seconds > 8 * key.size:
        distinct, number = np.unique(key, return_inverse=True)
    else:
        # A lookup table is several times faster than a sort while it stays small.
        seen = np.zeros(firsts * seconds, dtype=bool)
        seen[key] = True
        distinct = np.flatnonzero(seen)
        lookup = np.empty(seen.size, dtype=np.intp)
        lookup[distinct] = np.arange(distinct.size)
        number = key if distinct.size == seen.size else lookup[key]
    return number, distinct // seconds, distinct % seconds
