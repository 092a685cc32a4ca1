"""The error messages for formats that Linky recognizes but does not read."""

PICKLE_MESSAGE = """this is or contains a pickle (as a PyTorch file does). Loading a pickle can run any code,
so Linky never does. Load it yourself, with pickle.load or torch.load, and save its content:
    numpy.save("scores.npy", tensor.detach().cpu().numpy())
    numpy.savez("dataset.npz", edges1=edge_index1, edges2=edge_index2, truth=pairs)
    numpy.savez("scores.npz", scores=matrix, source_ids=numpy.array(ids, dtype=str), target_ids=...)
    scipy.sparse.save_npz("scores.npz", matrix)
    networkx.write_graphml(graph, "network.graphml")
    frame.to_csv("table.csv", index=False)"""
ARCHIVE_MESSAGE = (
    "Linky does not read this type of workbook or archive. "
    "Save a workbook as .xlsx without a password, and pack a directory as a zip."
)
JAVASCRIPT_MESSAGE = (
    "this is JavaScript, as in a Twitter archive, not JSON. Remove the assignment before the first '[', "
    "and add the account's id to each post as 'author'."
)
MARKUP_MESSAGE = "this is XML or HTML, but neither GraphML nor GEXF. Save the data as a table."
