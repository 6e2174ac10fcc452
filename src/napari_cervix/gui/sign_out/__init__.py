"""The Bethesda form, with which a reader signs a case out."""
