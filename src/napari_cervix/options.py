"""A job's options are one frozen dataclass, from which both its flags and its form are generated."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self, get_args, get_origin

from napari_cervix.errors import InvalidOptionError, UnusedOptionError

AnalysisScope = Literal["slide", "regions"]
Device = Literal["auto", "cpu", "cuda", "mps"]
InputMode = Literal["colour", "enhanced", "contour", "nucleus"]
Enhancement = Literal["sigmoid", "dynamic-fuzzy", "ycbcr", "fuzzy", "genetic"]


@dataclass(frozen=True)
class OptionSpec:
    """The definition of one option. `define_option` describes the fields."""

    name: str
    public_name: str
    annotation: Any
    default: Any
    label: str
    help: str
    bounds: tuple[float, float] | None
    zero_is_automatic: bool

    @property
    def hyphenated_name(self) -> str:
        """The public name as error messages spell it."""
        return self.public_name.replace("_", "-")

    def validate_value(self, value: Any) -> None:
        """Raise `InvalidOptionError` if ``value`` is outside the option's bounds or choices."""
        if self.bounds:
            minimum, maximum = self.bounds
            if not minimum <= value <= maximum:
                raise InvalidOptionError(
                    f"The option {self.hyphenated_name} must be between {minimum} and {maximum}, not {value}."
                )
        if get_origin(self.annotation) is Literal and value not in get_args(self.annotation):
            choices = ", ".join(get_args(self.annotation))
            raise InvalidOptionError(f"The option {self.hyphenated_name} must be one of {choices}, not {value}.")


def define_option[T](
    default: T,
    label: str,
    help: str,
    bounds: tuple[float, float] | None = None,
    public_name: str | None = None,
    *,
    zero_is_automatic: bool = False,
) -> T:
    """Return a dataclass field with a ``default``, a form ``label``, ``help`` text and inclusive numeric ``bounds``.

    ``public_name`` is the spelling in flags, stored records, settings and error messages, if not the field's name.
    ``zero_is_automatic`` says that the job chooses the value when it is 0.
    """
    metadata = {
        "label": label,
        "help": help,
        "bounds": bounds,
        "public_name": public_name,
        "zero_is_automatic": zero_is_automatic,
    }
    return field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Options:
    """Validates bounds and choices, so that the API, the command line and the window reject the same values."""

    def __post_init__(self) -> None:
        for spec in self.list_specs():
            spec.validate_value(getattr(self, spec.name))

    @classmethod
    def list_specs(cls) -> list[OptionSpec]:
        """Return the definition of each option, in field order."""
        return [
            OptionSpec(
                name=option.name,
                public_name=option.metadata["public_name"] or option.name,
                annotation=option.type,
                default=option.default,
                label=option.metadata["label"],
                help=option.metadata["help"],
                bounds=option.metadata["bounds"],
                zero_is_automatic=option.metadata["zero_is_automatic"],
            )
            for option in fields(cls)
        ]

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Create options from ``record``, which is keyed by public name. Unknown keys are ignored."""
        return cls(**{spec.name: record[spec.public_name] for spec in cls.list_specs() if spec.public_name in record})

    def to_record(self) -> dict[str, Any]:
        """Return the values by public name, as stored records contain them."""
        return {spec.public_name: getattr(self, spec.name) for spec in self.list_specs()}

    def find_unused_options(self) -> dict[str, str]:
        """Return the reason, by field name, for each option that has no effect given the values of the others."""
        return {}

    def reject_unused_options(self, additional_reasons: Mapping[str, str] | None = None) -> None:
        """Raise `UnusedOptionError` if an option that has no effect differs from its default.

        ``additional_reasons`` has the form of `find_unused_options`, for causes outside these options.
        """
        reasons = {**(additional_reasons or {}), **self.find_unused_options()}
        for spec in self.list_specs():
            value = getattr(self, spec.name)
            if spec.name in reasons and value != spec.default:
                raise UnusedOptionError(
                    f"The option {spec.hyphenated_name} {value} would have no effect: {reasons[spec.name]}."
                )
