"""Deleting all that is stored for a user or a project."""

from recommender.errors import InvalidInput
from recommender.services.service import REFITS, Service
from recommender.storage.owners import delete_data, find_keys, matching


def forget(service: Service, project: int | None, user: str | None, home: str | None = None) -> int:
    """Returns the number of snapshots deleted. Without `home`, in every recommender."""
    if project is None and user is None:
        raise InvalidInput("Name the 'user', the 'project' or both whose data is to be deleted.")
    which = matching(project=None if project is None else str(project), user=user, recommender=home)
    service.acceptance.flush()
    with service.database.write() as connection:
        snapshots = service.snapshots.find(connection, which)
        # A project's shared model has learnt from the user too.
        shared = {snapshot.key._replace(user=None) for snapshot in snapshots}
        deleted = shared.union(find_keys(connection, which))
        for key in deleted:
            delete_data(connection, key)
            service.jobs.drop(connection, REFITS, key.digest)
    for key in deleted:
        service.model_cache.evict(key)
    service.database.checkpoint()
    return len(snapshots)
