"""What to enter in INCEpTION."""

import socket

from recommender.services.operations.access import Tokens
from recommender.settings import RecommenderSettings, Settings

INCEPTION_SETTINGS = {
    "Tool": "External recommender",
    "Training capability": "Training supported",
}
"""For INCEpTION's recommender form, besides the layer, the feature and the URL."""


def service_url(settings: Settings, token: str | None) -> str:
    """Where INCEpTION reaches the service, as far as the settings tell."""
    host = socket.gethostname() if settings.host in {"0.0.0.0", "::"} else settings.host
    own = f"http://{f'[{host}]' if ':' in host else host}:{settings.port}"
    return with_token(settings.public_url or own, token)


def with_token(url: str, token: str | None) -> str:
    return url.rstrip("/") + (f"/t/{token}" if token else "")


def instructions(settings: Settings, tokens: Tokens, reveal: bool) -> str:
    """Without `reveal` no token is shown, since the text may end up in a log."""
    url = service_url(settings, tokens.main and (tokens.main if reveal else "<token>"))
    width = max(map(len, settings.recommenders))
    lines = [
        f"Console: {url}/",
        "",
        "In INCEpTION, open the project's Settings > Recommenders and create one with",
        *(f"  {name}: {value}" for name, value in INCEPTION_SETTINGS.items()),
        "    (up to release 31, tick Trainable)",
        "  Remote URL, one of:",
        *(
            f"    {url}/{name:{width}}  ({_purpose(recommender)})"
            for name, recommender in settings.recommenders.items()
        ),
    ]
    if reveal:
        for name, limited in settings.tokens.items():
            url = service_url(settings, limited.value.get_secret_value())
            lines.append(f"  or, with the limited token '{name}':")
            lines += [f"    {url}/{recommender}" for recommender in limited.recommenders]
    elif tokens.main:
        lines += ["", "`linkwright doctor`, with the same settings, shows these with the token."]
    return "\n".join(lines)


def _purpose(recommender: RecommenderSettings) -> str:
    if not recommender.knowledge_bases:
        return "learns any string feature, with no knowledge base"
    if recommender.candidates == 1:
        return "one link per mention, for bulk prediction"
    return f"ranked links to {', '.join(recommender.knowledge_bases)}"
