"""Values that come from a browser, and so may hold anything until they are checked."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from masft_core.errors import MasftError

T = TypeVar("T")


class BrowserMessage(BaseModel):
    model_config = ConfigDict(strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _null_is_the_default(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        defaults = {name for name, field in cls.model_fields.items() if field.default is not None}
        return {name: value for name, value in given.items() if value is not None or name not in defaults}


def checked(kind: TypeAdapter[T], given: object) -> T:
    try:
        return kind.validate_python(given)
    except ValidationError as error:
        fault = error.errors()[0]
        field = next((f" in “{part}”" for part in reversed(fault["loc"]) if isinstance(part, str)), "")
        raise MasftError(f"The request has a fault{field}: {fault['msg']}.") from None
