"""The text that the window displays for option values. Flags, settings and stored records keep the values."""

VALUE_LABELS = {
    "preparation": {"unknown": "Not stated", "liquid-based": "Liquid-based", "conventional": "Conventional smear"},
    "within": {"slide": "The whole slide", "regions": "Regions only"},
    "ink": {"skip": "Do not screen", "screen": "Screen too"},
    "focus": {"each-cell": "Sharpest plane for each cell", "default-plane": "Default plane only"},
    "device": {"auto": "Automatic", "cpu": "Processor (CPU)", "cuda": "NVIDIA graphics card", "mps": "Apple graphics"},
    "method": {"default": "Standard", "paper": "As published"},
    "rule": {
        "default": "Keep every abnormal cell",
        "paper": "20% cover, as published",
        "centred": "Centred on each labelled cell",
        "cells": "Outlined cells, with masks",
    },
    "split": {"grouped": "By patient or slide", "leaky": "Shuffled (overestimates)"},
    "recipe": {"default": "Standard", "paper-a": "Published: four networks", "paper-b": "Published: cell grading"},
    "classes": {
        "auto": "Automatic",
        "2": "Normal or abnormal",
        "3": "NILM, LSIL or HSIL",
        "4": "4 Herlev grades",
        "5": "5 Herlev grades",
        "7": "7 Herlev grades",
        "named": "One for each label",
    },
    "input": {"auto": "Each in turn", "enhanced": "Enhanced image", "contour": "Contours", "nucleus": "Nucleus only"},
    "enhancement": {
        "auto": "Automatic",
        "sigmoid": "Sigmoid contrast",
        "dynamic-fuzzy": "Dynamic fuzzy histogram",
        "ycbcr": "Brightness (YCbCr)",
        "fuzzy": "Fuzzy contrast",
        "genetic": "Genetic algorithm",
    },
}
"""By the option's public name, and then by value."""

TOOLTIPS = {
    "ink": "Whether to screen what pen ink hides. Any area that is left out is reported.",
    "focus": "Which focal planes of a stack are screened.",
    "device": "Where the model runs. Automatic uses a graphics card if there is one.",
    "method": "Standard is recommended. As published reproduces the method of the original study.",
    "rule": "Which patches are exported, and how they are labelled.",
    "split": "Shuffling, as the published studies did, puts one patient in both training and test data.",
    "recipe": "Standard is recommended. The others reproduce two published studies.",
    "classes": "What the classifier learns to tell apart.",
    "input": "For the published cell grading: the images that it is trained on.",
    "enhancement": "For the published cell grading. Automatic takes the study's choice, sigmoid contrast.",
    "per_class": "For the published cell grading: the number of images to generate by augmentation; 0 takes 10,000.",
    "centred": "Patches centred on each labelled cell, as the second test of the four networks. Optional.",
}
"""By public name, for the options whose command-line help quotes a value."""
