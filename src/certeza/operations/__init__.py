"""Looking after runs: checking, rebuilding, scheduling and summarising them."""
