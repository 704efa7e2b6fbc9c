"""From video files to a library's rows. Every video goes in through `pipeline.ingest`."""
