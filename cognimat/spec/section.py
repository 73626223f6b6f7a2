"""The base of every table in a spec."""

from typing import Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from cognimat.errors import InputError, suggest

AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
OneOrMore = BeforeValidator(lambda value: value if isinstance(value, list) else [value])


class Section(BaseModel):
    """A TOML table. An unknown key is an error that names the nearest known one."""

    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                raise InputError(f"unknown key; {suggest(key, known)}", key=key)
        return data
