"""From what was handed in to something that runs: archives, layouts, packages and builds."""
