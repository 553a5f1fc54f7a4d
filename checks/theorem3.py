"""`python -m checks.theorem3`."""

from checks.cli import command
from checks.inputs.problem_settings import TheoremSettings


class Settings(TheoremSettings):
    theorem = "theorem3"


main = command("theorem3", Settings, "Does Theorem 3 apply, and does DGD-CTA stay under its envelope?")

if __name__ == "__main__":
    main()
