"""Training in a session: optimizers, checkpoints, and the queues and threads that feed it."""

from .batching import batch, batch_join, shuffle_batch, shuffle_batch_join
from .coordinator import Coordinator
from .graph_files import write_graph
from .optimizers import (
    AdagradOptimizer,
    AdamOptimizer,
    GradientDescentOptimizer,
    MomentumOptimizer,
    Optimizer,
    RMSPropOptimizer,
)
from .producers import (
    input_producer,
    limit_epochs,
    match_filenames_once,
    range_input_producer,
    slice_input_producer,
    string_input_producer,
)
from .runners import QueueRunner, add_queue_runner, start_queue_runners
from .saver import Saver, get_checkpoint_state, latest_checkpoint, list_variables, load_variable
from .schedules import (
    create_global_step,
    exponential_decay,
    get_global_step,
    get_or_create_global_step,
    global_step,
    piecewise_constant,
)

__all__ = [
    "AdagradOptimizer",
    "AdamOptimizer",
    "Coordinator",
    "GradientDescentOptimizer",
    "MomentumOptimizer",
    "Optimizer",
    "QueueRunner",
    "RMSPropOptimizer",
    "Saver",
    "add_queue_runner",
    "batch",
    "batch_join",
    "create_global_step",
    "exponential_decay",
    "get_checkpoint_state",
    "get_global_step",
    "get_or_create_global_step",
    "global_step",
    "input_producer",
    "latest_checkpoint",
    "limit_epochs",
    "list_variables",
    "load_variable",
    "match_filenames_once",
    "piecewise_constant",
    "range_input_producer",
    "shuffle_batch",
    "shuffle_batch_join",
    "slice_input_producer",
    "start_queue_runners",
    "string_input_producer",
    "write_graph",
]
