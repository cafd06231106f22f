"""The task of each queue whose messages carry a batch's ticket."""

from onomast_workers.queues import LINK_STAGES
from onomast_workers.tasks import nil, stages
from onomast_workers.tasks.runner import Task

TASKS: dict[str, Task] = {**dict.fromkeys(LINK_STAGES, stages.run), "nil": nil.run}
