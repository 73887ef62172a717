"""Turn what was handed in into something that runs, through archives, layouts, packages and builds."""
