"""The built-in primitives, templates, edits and notations, which are plugins like any other.

Users' code is told apart by a hash of its source. A module here declares a `REVISION` instead, so that users' shards
and runs still count as done after an upgrade: the release that last changed its records, and any text that is new with
that change. Manifests store them as `version` and `digest`.
"""
