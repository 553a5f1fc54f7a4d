"""`python -m checks.theorem2`."""

from checks.cli import command
from checks.inputs.problem_settings import TheoremSettings


class Settings(TheoremSettings):
    theorem = "theorem2"


main = command("theorem2", Settings, "Does Theorem 2 apply, and does DGD² stay under its envelope?")

if __name__ == "__main__":
    main()
