"""The command `agents`, and its settings."""

from pydantic import Field

from checks.cli import command
from checks.core.world import on_first_process
from checks.inputs.problem_settings import ProblemSettings
from checks.inputs.settings import CommandSettings, RunSettings


class AgentSettings(CommandSettings, RunSettings, ProblemSettings):
    """Everything that a run of real agents depends on."""

    method: str = Field("dgd2", description="Any method that is not centralized, also from a --plugin.")
    momentum: float = Field(0.0, ge=0, lt=1, description="β: take the step of dgd2, cta or atc at Θᵗ + β(Θᵗ − Θᵗ⁻¹).")


_HELP = """Do real agents, one MPI process each, give the simulated iterates?

Start it as mpiexec -n M dgd2 agents. The number of agents is that of the processes.
"""

main = command("agents", AgentSettings, _HELP, around=on_first_process)

if __name__ == "__main__":
    main()
