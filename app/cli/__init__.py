"""Subcommands. Each imports its stage when run, so that --help is instant."""
