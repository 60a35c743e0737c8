"""`Project`: a project folder from Python, and the one way in for the commands too.

Each method checks its input and then calls the package that does the job. Those packages are imported inside the
methods, so that a command loads only what it uses.
"""

from masft_core.api.codebook import CodebookMethods
from masft_core.api.exporting import ExportMethods
from masft_core.api.labelling import LabellingMethods
from masft_core.api.machines import MachineMethods
from masft_core.api.opening import OpenMethods
from masft_core.api.reading import ReadMethods
from masft_core.api.study import StudyMethods
from masft_core.api.upkeep import UpkeepMethods


class Project(
    OpenMethods,
    ReadMethods,
    StudyMethods,
    CodebookMethods,
    LabellingMethods,
    MachineMethods,
    ExportMethods,
    UpkeepMethods,
):
    """A project folder, which is made if it does not exist. With `create=False` nothing is opened until it is needed.

    It holds no lock between calls, and works while the app is running. Refused input raises `MasftError`.
    Methods that take `**filters` take them as keywords: `system`, `outcome`, `trace_id`, `called`, `not_called` and
    `signal` (a value or a list), `meta` (a dict of the same), `tool_error`, and for labels `source`, `annotator`,
    `round`, `rule` and `judged_outcomes`.
    """
