"""Deleting all that is stored for a user or a project."""

import time

from sqlalchemy import ColumnElement, Connection, tuple_

from recommender.errors import InvalidInput
from recommender.services.operations.backups import remove_drafts
from recommender.services.service import REFITS, Service
from recommender.storage.alignment_decisions import forget_annotator
from recommender.storage.owners import delete_data, find_keys, matching, owners
from recommender.storage.projects import find_names


def forget(
    service: Service,
    project: int | None,
    user: str | None,
    home: str | None = None,
    project_name: str | None = None,
) -> int:
    """Returns the number of snapshots deleted. Without `home`, in every recommender."""
    if project is None and (user is None or project_name is not None):
        raise InvalidInput("Name the 'user', the 'project' or both whose data is to be deleted.")
    which = matching(project=None if project is None else str(project), user=user, recommender=home)
    service.acceptance.flush()
    with service.database.write() as connection:
        if project is not None:
            which &= _one_project(connection, project, home, project_name)
        snapshots = service.snapshots.find(connection, which)
        # A project's shared model has learnt from the user too.
        shared = {snapshot.key._replace(user=None) for snapshot in snapshots}
        deleted = shared.union(find_keys(connection, which))
        for key in deleted:
            delete_data(connection, key)
            service.jobs.drop(connection, REFITS, key.digest)
        if user is not None and project is None and home is None:
            service.jobs.drop_requests(connection, author=user)
            forget_annotator(connection, user)
    for key in deleted:
        service.model_cache.evict(key)
    # Most readers end within moments. After a long one, such as a backup, the worker does it.
    for _ in range(20):
        if erase_traces(service):
            break
        time.sleep(0.05)
    return len(snapshots)


def erase_traces(service: Service) -> bool:
    """Of deleted data, in the database's log and in what a killed backup or restore has left."""
    remove_drafts(service.settings)
    return service.database.checkpoint()


def _one_project(
    connection: Connection, project: int, home: str | None, name: str | None
) -> ColumnElement[bool]:
    """Projects of several installations of INCEpTION may have the same id."""
    with_id = matching(project=str(project), recommender=home)
    names = find_names(connection, with_id)
    if name is not None:
        named = {(key.recommender, key.project) for key, seen in names if seen == name}
        return tuple_(owners.c.recommender, owners.c.project).in_(named)
    if len({key.project for key in find_keys(connection, with_id)}) > 1:
        listed = ", ".join(sorted({repr(seen) for _, seen in names}))
        raise InvalidInput(
            f"Several projects have the id {project}, so nothing was deleted."
            f" Add 'project_name', one of {listed}."
        )
    return with_id
