"""From claims to matched subjects and their exposure."""
