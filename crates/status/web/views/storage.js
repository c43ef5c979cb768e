// Whether the store commits, what it keeps on disk, and how far its merges are behind.

import { get } from "../api.js";
import { bytes, count, duration, percent } from "../format.js";
import { badge, card, empty, heading, tiles } from "../parts.js";

/** @import { Answers, StoreFiles, View } from "../types.js" */

/** @type {View<Answers["store"]>} */
export const storage = {
  title: "Storage",
  load: () => get("store"),
  draw: (store) => [
    heading(
      "Storage",
      "What the store keeps on disk, and whether it keeps up with the writes.",
      badge(store.status, store.reason === null ? "good" : "bad"),
    ),
    store.disk_bytes === null
      ? card("Files", "", empty("This node keeps no data files", "Its data is in the cluster."))
      : figures(store),
  ],
};

/** @param {StoreFiles} files */
function figures(files) {
  const { free_bytes: free, capacity_bytes: capacity } = files;
  return [
    tiles(
      ["Data files", bytes(files.disk_bytes), "tables and journals"],
      ["Pinned", bytes(files.pinned_bytes), "of that, for old snapshots alone"],
      ["Free", bytes(free), capacity > 0 && `${percent(free / capacity)} of the disk`],
      ["Disk", bytes(capacity), "that holds the data folder"],
    ),
    tiles(
      ["Compaction debt", bytes(files.compaction_debt_bytes), "that merges have yet to read"],
      ["Sorted runs", count(files.sorted_runs), "that a read may look into"],
      ["Stalled commits", count(files.stalled_commits), "waiting now for flushes or merges"],
      ["Stalls", count(files.stalls), `since the start, for ${duration(files.stall_ns)} in all`],
    ),
  ];
}
