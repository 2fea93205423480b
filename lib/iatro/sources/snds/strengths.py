"""Reads a pack's mg from the catalogue's columns and from its names, and checks one against the other."""

from collections.abc import Callable

import polars as pl

_AGREEMENT = 0.02
_LARGEST_AMPOULE_ML = 10
_NUMBER = r"\d*[.,]?\d+"
_MG_IN = {"MG": 1.0, "G": 1000.0, "MCG": 0.001, "UG": 0.001, "MICROG": 0.001, "MICROGRAMMES": 0.001}
_BULK_IN = {"ML": 1.0, "L": 1000.0, "G": 1.0, "KG": 1000.0, "MG": 0.001}  # ml, or g taken as ml
_MASS = "|".join(_MG_IN)
_PERCENT = r"\s*(?:%|P\. ?100\b|POUR CENT\b)"
_STRENGTH = (
    rf"(?:^|[^\d.,/+])(?<amount>{_NUMBER})\s*(?<mass>{_MASS})\b"
    rf"(?:\s*[/+]\s*(?<per>{_NUMBER})?\s*(?<per_unit>[A-Z]*))?"
)
_PACK = rf"^(?<count>\d+)(?: DOSES)?(?:\s*/\s*(?<size>{_NUMBER})\s*(?<size_unit>[A-Z]*))?$"
_SOLIDS = r"(?:COMPR|CPR|GELUL|CAPS|SACHE|SUPPO)"


def pack_contents(catalogue: pl.DataFrame) -> pl.DataFrame:
    """`units` (tablets or containers), `mg_per_unit` and `dosed_by` for each row; empty where unreadable."""
    name, long_name = _tidy("name"), _tidy("long_name")
    read = (
        catalogue.lazy()
        .with_columns(name=name, long_name=long_name, pack=_tidy("pack"), pack_b=_tidy("pack_b"))
        .with_columns(
            by_name=_strength_named("name"),
            by_long_name=_strength_named("long_name"),
            by_a=_strength_columns("strength", "unit"),
            by_b=_strength_columns("strength_b", "unit_b"),
            in_a=pl.col("pack").str.extract_groups(_PACK),
            in_b=pl.col("pack_b").str.extract_groups(_PACK),
            in_name=pl.col("name").str.extract(rf" (\d+/{_NUMBER} ?(?:ML|G))$").str.extract_groups(_PACK),
        )
        .with_columns(listed_units=pl.coalesce(_count("in_a"), _count("in_b")), size=_container_size())
        .with_columns(
            units=pl.coalesce(_agreed(_named_count), "listed_units", _count("in_name")),
            listed=pl.coalesce(_listed_mg("by_a"), _listed_mg("by_b")),
        )
        .with_columns(named=pl.coalesce(_named_mg("name"), _named_mg("long_name")), starter=_starter_pack())
    )
    mg = pl.coalesce(pl.col("starter").struct["mg"], "named", "listed")
    units = pl.coalesce(pl.col("starter").struct["units"], "units")
    return read.select(units=units, mg_per_unit=mg, dosed_by=_source()).collect()


def _source() -> pl.Expr:
    same_units = pl.col("units").eq_missing(pl.col("listed_units"))
    return (
        pl.when(pl.col("starter").struct["mg"].is_not_null() | (pl.col("named").is_null() & same_units))
        .then(pl.lit("columns"))
        .when(_close(pl.col("named"), pl.col("listed")) & same_units)
        .then(pl.lit("both"))
        .otherwise(pl.lit("name"))
    )


def _tidy(column: str) -> pl.Expr:
    text = pl.col(column).str.replace_all("[µμ]", "MC").str.to_uppercase().str.strip_chars()
    return text.str.replace_all(_PERCENT, " G/100 ML").str.replace_all(r"(\d) (000)\b", "${1}${2}")


def _number(text: pl.Expr) -> pl.Expr:
    """Zero is no reading: it stands for "unknown" in the columns, and for "under 1" in names."""
    value = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return pl.when(value.is_finite() & (value > 0)).then(value)


def _close(one: pl.Expr, other: pl.Expr) -> pl.Expr:
    return (one / other - 1).abs() <= _AGREEMENT


def _strength_named(column: str) -> pl.Expr:
    """The first amount in a name, other than a container's weight (`TUBE DE 30 G`)."""
    return pl.col(column).str.replace_all(rf"\b(?:DE|POUR) {_NUMBER} ?G\b", "").str.extract_groups(_STRENGTH)


def _strength_columns(strength: str, unit: str) -> pl.Expr:
    """A combination (`400/10`, `MG/MG`) is read as its first substance."""
    first = _tidy(strength).str.extract(rf"^({_NUMBER})(?:/[\d.,/]+)?$")
    single_unit = _tidy(unit).str.replace(rf"^({_MASS})(?:/(?:{_MASS}))+\b", "${1}")
    units = pl.when(pl.col(strength).str.contains("/")).then(single_unit).otherwise(_tidy(unit))
    return pl.concat_str(first, units, separator=" ").str.extract_groups(_STRENGTH)


def _count(pack: str) -> pl.Expr:
    field = pl.col(pack).struct
    doses = pl.when(field["size_unit"] == "DOSES").then(_number(field["size"])).otherwise(1)
    return _number(field["count"]) * doses


def _size(pack: str) -> pl.Expr:
    field = pl.col(pack).struct
    return _number(field["size"]) * field["size_unit"].replace_strict(_BULK_IN, default=None)


def _named_count(name: pl.Expr) -> pl.Expr:
    """`3/10 COMPR` is three strips of ten."""
    strips = name.str.extract_groups(rf" (\d+)/(\d+) {_SOLIDS}[A-Z]*$").struct
    counted = name.str.extract(rf"BOITE DE ([7-9]|\d\d+),\s*{_SOLIDS}")  # a smaller number may count strips
    trailing = name.str.extract(r"\b(?:CPR|GELULE|SUPPO)\b[A-Z ]* (\d+)$")
    return pl.coalesce(_number(strips["1"]) * _number(strips["2"]), _number(counted), _number(trailing))


def _named_bottle(name: pl.Expr) -> pl.Expr:
    return _number(name.str.extract(rf"\b(?:FLACON DE|FL) ({_NUMBER}) ?ML\b"))


def _agreed(read: Callable[[pl.Expr], pl.Expr]) -> pl.Expr:
    """What the two names say, unless they contradict each other."""
    short, long = read(pl.col("name")), read(pl.col("long_name"))
    return pl.when((short == long).fill_null(True)).then(pl.coalesce(short, long))


def _container_size() -> pl.Expr:
    bottle = pl.when(_mentions("BUV|SIROP")).then(_agreed(_named_bottle))
    return pl.coalesce(bottle, _size("in_a"), _size("in_b"), _size("in_name"))


def _mentions(pattern: str) -> pl.Expr:
    return pl.any_horizontal(pl.col("name", "long_name").str.contains(pattern)).fill_null(False)


def _amount(reading: str) -> pl.Expr:
    field = pl.col(reading).struct
    return _number(field["amount"]) * field["mass"].replace_strict(_MG_IN, default=None)


def _bulk(reading: str) -> pl.Expr:
    """The ml or g that hold the amount; empty unless it is a concentration."""
    field = pl.col(reading).struct
    unit = field["per_unit"].replace_strict({"ML": 1.0, "L": 1000.0, "G": 1.0}, default=None)
    return _number(field["per"]).fill_null(1) * unit


def _listed_mg(reading: str) -> pl.Expr:
    """mg in one tablet or container. Amounts per drop or per hour say nothing about that."""
    field, amount, bulk = pl.col(reading).struct, _amount(reading), _bulk(reading)
    names_its_vial = field["per"].is_not_null() & (bulk < 100) & ~_mentions("BUV|SIROP")
    return (
        pl.when(field["per_unit"].is_null() | (field["per_unit"] == "DOSE"))
        .then(amount)
        .when(pl.col("size").is_null() & names_its_vial)
        .then(amount)
        .otherwise(amount * pl.col("size") / bulk)
    )


def _named_mg(column: str) -> pl.Expr:
    """mg in one tablet or container by this name; empty where its number is likely to mean something else."""
    reading, listed, size = f"by_{column}", pl.col("listed"), pl.col("size")
    field, amount = pl.col(reading).struct, _amount(reading)
    bare, as_listed = field["per_unit"].is_null(), _close(amount, listed)
    is_pack_weight = _close(amount, size * 1000) & ~as_listed
    # `AMOXICILLINE 250MG` on a bottle of syrup is per spoonful, and a number of grams is often a sachet's.
    omits_its_volume = _close(amount, pl.coalesce(_amount("by_a"), _amount("by_b"))) | (
        size > _LARGEST_AMPOULE_ML
    )
    far_off = ~(amount / listed).is_between(0.5, 2, closed="none")
    # The pack's volume may include a solvent, which holds no drug.
    whole_vial = _mentions("INJ") & field["per"].is_not_null() & ((size == 2 * _bulk(reading)) | as_listed)
    return (
        pl.when(bare & (is_pack_weight | (far_off & (omits_its_volume | (field["mass"] == "G")))))
        .then(None)
        .when(whole_vial & _bulk(reading).is_not_null())
        .then(amount)
        .otherwise(_listed_mg(reading))
    )


def _starter_pack() -> pl.Expr:
    """Strengths `50/100` with pack `21+42`: 21 tablets of one and 42 of the other."""
    counts = pl.col("pack").str.extract_groups(r"^(\d+) ?\+ ?(\d+)$").struct
    strengths = pl.col("strength").str.extract_groups(rf"^({_NUMBER})/({_NUMBER})$").struct
    units = _number(counts["1"]) + _number(counts["2"])
    total = _number(counts["1"]) * _number(strengths["1"]) + _number(counts["2"]) * _number(strengths["2"])
    known = (pl.col("unit") == "MG/MG") & total.is_not_null()
    return pl.struct(units=pl.when(known).then(units), mg=pl.when(known).then(total / units))
