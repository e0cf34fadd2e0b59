"""Tell a fault of the user's disk or paths from a fault of cohortgate."""

import errno

from cohortgate.core.errors import InputError

_REMEDIES = {
    **dict.fromkeys([errno.EACCES, errno.EPERM], "Check its permissions, and those of its folder."),
    errno.EROFS: "Work in a folder that can be written to.",
    **dict.fromkeys([errno.ENOSPC, errno.EDQUOT, errno.EFBIG], "Free some space, or raise the limit."),
    **dict.fromkeys(
        [errno.EEXIST, errno.EISDIR, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG],
        "Correct the path, or move what is in its way.",
    ),
}


def bad_input(error: BaseException) -> InputError | None:
    """Return the error as bad input if it is one, or if the file system refused a path. Else return None."""
    if isinstance(error, OSError) and (remedy := _REMEDIES.get(error.errno or 0)):
        return InputError(f"{error.filename or 'A file'} cannot be used: {error.strerror}. {remedy}")
    return error if isinstance(error, InputError) else None
