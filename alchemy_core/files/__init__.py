"""Record files: reading them in any format, their names and manifests, and the jobs that write them.

To take records from a spec or from files alike, with the rules that they follow, use `open_source`. To write records,
use `run` or `save_tables`, and for any other file `replacing`, which never leaves a partial file under a final name.
"""

from typing import TYPE_CHECKING

from alchemy_core.utils.doors import open_door

if TYPE_CHECKING:
    from alchemy_core.files.atomic import naming_on_full_disk, refuse_overwriting, replacing, write_bytes, write_text
    from alchemy_core.files.cards.configs import ListedFile
    from alchemy_core.files.cards.inspection import list_for_card
    from alchemy_core.files.cards.readme import write_card
    from alchemy_core.files.digests import digest_of
    from alchemy_core.files.faults import Fault
    from alchemy_core.files.folders import absent_splits, is_intact, name_fault, shard_faults
    from alchemy_core.files.formats import STDIN, STDOUT, format_of
    from alchemy_core.files.jobs.cluster import open_cluster
    from alchemy_core.files.jobs.derived_files import (
        can_be_made_again,
        checksum_as_jsonl,
        stored_inputs,
        write_mixed,
        write_noisy,
    )
    from alchemy_core.files.jobs.original_flags import original_dataset
    from alchemy_core.files.jobs.run import run, write_dataset
    from alchemy_core.files.jobs.table_files import save_tables
    from alchemy_core.files.manifest import MANIFEST_SUFFIX, Manifest, described_file, manifest_path, read_manifest
    from alchemy_core.files.migrations import EXPERIMENT_VERSION, RUN_VERSION, FirstJournal, migrate_run
    from alchemy_core.files.names import ShardName, dataset_stem, safe_name, shard_pattern, shard_span, stem_and_suffix
    from alchemy_core.files.readers.blocks import (
        RECORD_SCHEMA,
        TEXT_FIELDS,
        TEXT_SCHEMA,
        Portion,
        RowBlock,
        RowSchema,
        in_portions,
    )
    from alchemy_core.files.readers.reader import read_blocks, read_objects, read_portions, read_tables
    from alchemy_core.files.sources.file_records import FileRecords, FileSample, Records, sample_table
    from alchemy_core.files.sources.rulebooks import manifests_with_rules, rulebook_for
    from alchemy_core.files.sources.source import (
        DatasetSource,
        FileSource,
        Source,
        is_spec,
        open_files,
        open_source,
        split_sources,
    )
    from alchemy_core.files.split_conflicts import conflict_faults
    from alchemy_core.files.writer import Written

open_door(__name__)
