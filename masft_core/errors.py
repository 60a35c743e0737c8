"""Errors whose message is meant for the user. Anything else that is raised is a bug."""


class MasftError(Exception):
    """Input or an action was refused. The message names the cause and, where there is one, the fix."""


class UsageError(MasftError):
    """Options that are not known, of the wrong kind, or do not go together."""


class NotFoundError(MasftError):
    """No trace, review, round or mode goes by that name."""


class NotAllowedError(MasftError):
    """The person acting may not do this."""


class StorageError(MasftError):
    """The project folder cannot be read or written. The same action may work later."""


class OutdatedError(MasftError):
    """What the caller has in hand has been replaced, so it must be fetched again."""
