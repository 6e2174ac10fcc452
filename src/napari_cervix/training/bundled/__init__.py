"""Training of the bundled two-stage screener from the public CRIC, lbc and bttfa data sets."""
