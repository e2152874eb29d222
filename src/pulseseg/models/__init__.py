"""The networks of the papers, exact and with their dynamics on view."""
