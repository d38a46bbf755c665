"""The built-in primitives, templates, edits, notations, tasks, metrics and objectives. They are plugins like any other.

A user's code is told apart by a hash of its source. Each module here declares a `REVISION` instead, so that shards and
runs still count as done after an upgrade that changes no record. It is the release that last changed what the module
does, and any text that is new with that change. Manifests store the two as `version` and `digest`.
"""
