"""The recipes, by the name that the option ``recipe`` takes."""

from napari_cervix.training.recipes.base import Recipe
from napari_cervix.training.recipes.default import DefaultRecipe
from napari_cervix.training.recipes.paper_a import PaperARecipe
from napari_cervix.training.recipes.paper_b import PaperBRecipe

RECIPES: dict[str, Recipe] = {recipe.name: recipe for recipe in (DefaultRecipe(), PaperARecipe(), PaperBRecipe())}
