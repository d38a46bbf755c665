"""Other people's tools and servers.

endpoints/      `predict --endpoint`, which `hooks.py` offers to the core
exports/        `alchemy export`, whose commands are in `exports/commands.py`
inspect_task    any spec as a task of Inspect
inspect_logs    its logs, as input to `score`
"""
