"""The Patches and Train tabs."""
