"""The commands, each with the module whose `run_command` does its work. That module loads only to run."""

COMMANDS = {
    "agents": "checks.jobs.agents.run",
    "compare": "checks.jobs.compare",
    "concentration": "checks.jobs.concentration",
    "corollaries": "checks.jobs.corollaries",
    "errata": "checks.jobs.errata",
    "falsify": "checks.jobs.falsify.run",
    "lemmas": "checks.jobs.lemmas",
    "plan": "checks.jobs.plan.run",
    "report": "checks.jobs.report",
    "reproduce": "checks.jobs.reproduce.run",
    "sweep": "checks.jobs.sweep.run",
    "theorem2": "checks.jobs.check.run",
    "theorem3": "checks.jobs.check.run",
    "verify": "checks.jobs.verify.run",
}
