"""Signing a case out, and its report as a PDF."""
