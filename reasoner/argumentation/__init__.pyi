from .tasks import Task as Task, solve as solve
from .verification import verify as verify
