"""A provider for the OpenFeature SDK. It needs the extra `openfeature`, which nothing else does."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

from openfeature.evaluation_context import EvaluationContext
from openfeature.event import ProviderEventDetails
from openfeature.exception import ErrorCode
from openfeature.flag_evaluation import FlagResolutionDetails, FlagValueType, Reason
from openfeature.provider import AbstractProvider, Metadata

from ._listeners import subscribe
from ._native import ChangeEvent, Reader
from .config import Config, _host_of
from .errors import ConfigError, ConfigErrorReason
from .subscription import Subscription

__all__ = ["DagstackProvider"]

_T = TypeVar("_T")
_Object = Sequence[FlagValueType] | Mapping[str, FlagValueType]

_ERROR_CODES = {
    ConfigErrorReason.MISSING: ErrorCode.FLAG_NOT_FOUND,
    ConfigErrorReason.TYPE_MISMATCH: ErrorCode.TYPE_MISMATCH,
    ConfigErrorReason.PARSE_ERROR: ErrorCode.PARSE_ERROR,
}


class DagstackProvider(AbstractProvider):
    """Booleans are flags, with the targeting key as the customer id. Any other type is read from a config path."""

    def __init__(self, config: Config, path: str = "flags") -> None:
        """Serve the flags at `path`. Shutting the provider down leaves `config` open.

        Raises:
            ConfigError: A flag is invalid.
        """
        super().__init__()
        self._config = config
        self._flags = config.flags(path)
        self._subscription: Subscription | None = None

    def get_metadata(self) -> Metadata:
        """Return the provider's name."""
        return Metadata(name="dagstack-config")

    def initialize(self, evaluation_context: EvaluationContext) -> None:
        """Start reporting changes."""
        self.shutdown()
        self._subscription = subscribe(_host_of(self._config), "", None, self._report, is_batched=True)

    def shutdown(self) -> None:
        """Stop reporting changes."""
        if self._subscription is not None:
            self._subscription.unsubscribe()

    def resolve_boolean_details(
        self, flag_key: str, default_value: bool, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[bool]:
        """Evaluate the flag `flag_key`."""
        customer_id = evaluation_context.targeting_key if evaluation_context else None
        if not isinstance(customer_id, str | None):
            return _coded(ErrorCode.INVALID_CONTEXT, "the targeting key must be a string", default_value)
        try:
            answer = self._flags.evaluate(flag_key, customer_id)
        except ConfigError as error:
            return _failure(error, default_value)
        return FlagResolutionDetails(
            answer.value,
            reason=Reason(answer._open_feature_reason),
            variant="on" if answer.value else "off",
            flag_metadata={"reason": answer.reason.value, "version": answer.version},
        )

    def resolve_string_details(
        self, flag_key: str, default_value: str, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[str]:
        """Read the string at the path `flag_key`."""
        return self._read(Reader.get_string, flag_key, default_value)

    def resolve_integer_details(
        self, flag_key: str, default_value: int, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[int]:
        """Read the integer at the path `flag_key`."""
        return self._read(Reader.get_int, flag_key, default_value)

    def resolve_float_details(
        self, flag_key: str, default_value: float, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[float]:
        """Read the number at the path `flag_key`."""
        return self._read(Reader.get_number, flag_key, default_value)

    def resolve_object_details(
        self, flag_key: str, default_value: _Object, evaluation_context: EvaluationContext | None = None
    ) -> FlagResolutionDetails[_Object]:
        """Read the map or the list at the path `flag_key`."""
        return self._read(_get_object, flag_key, default_value)

    def _read(self, getter: Callable[[Reader, str], _T], path: str, default: _T) -> FlagResolutionDetails[_T]:
        try:
            value = getter(view := self._config.view(), path)
        except ConfigError as error:
            if error.reason is ConfigErrorReason.MISSING and not self.resolve_boolean_details(path, False).error_code:
                return _coded(ErrorCode.TYPE_MISMATCH, f"{path!r} is a flag, and so a boolean", default)
            return _failure(error, default)
        return FlagResolutionDetails(value, reason=Reason.STATIC, flag_metadata={"version": view.version})

    def _report(self, events: Sequence[ChangeEvent]) -> None:
        for _, change in groupby(events, lambda event: event.change_id):
            keys = dict.fromkeys(self._flags._changed_key(event.path) for event in change)
            self.emit_provider_configuration_changed(ProviderEventDetails(flags_changed=list(keys)))


def _get_object(reader: Reader, path: str) -> Any:
    if not isinstance(value := reader.get(path), dict | list):
        raise ConfigError(path=path, reason="type_mismatch", details="expected a map or a list")
    return value


def _failure(error: ConfigError, default: _T) -> FlagResolutionDetails[_T]:
    return _coded(_ERROR_CODES.get(error.reason, ErrorCode.GENERAL), str(error), default)


def _coded(code: ErrorCode, message: str, default: _T) -> FlagResolutionDetails[_T]:
    return FlagResolutionDetails(default, error_code=code, error_message=message, reason=Reason.ERROR)
