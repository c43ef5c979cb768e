reckon_error::sql_errors! {
    pub(crate) bad_url(reason) = 1210, "HY000", "The store's URL {reason}";
    pub(crate) unusable(url, reason) = 1105, "HY000", "Cannot use the store at {url}: {reason}";
    pub(crate) unreachable(url, reason) = 9002, "HY000", "Cannot reach the store at {url}: {reason}";
    pub(crate) no_leader(reason) = 9001, "HY000", "No node of the cluster is serving locks: {reason}";
    pub(crate) peer_unreachable(address, reason) as PeerUnreachable = 9003, "HY000", "Cannot reach the node at {address}: {reason}";
    pub(crate) snapshot_too_old() = 9006, "HY000",
        "The snapshot is older than the store keeps; restart the transaction. For longer ones, raise minSnapshotHistoryWindowInSeconds on every mongod";
    pub(crate) too_large(reason) = 8004, "HY000",
        "The transaction is too large for a cluster: {reason}. Nothing was committed";
    pub(crate) outcome_unknown(reason) = 1180, "HY000",
        "The store failed during COMMIT, and the transaction is either whole or absent. {reason}";
    pub(crate) expelled() = 9004, "HY000", "This node was silent for so long that it lost its place in the cluster; restart it";
}
