"""Read graph files with networkx: GraphML, GEXF, GML, Pajek, node-link JSON and adjacency lists."""

import copy
import io
import re
import warnings
from collections.abc import Callable
from functools import wraps
from itertools import pairwise, product
from typing import Any
from xml.etree import ElementTree

from linkage import limits
from linkage.exceptions import InputError, quote_value
from linkage.io.formats.input_file import InputFile
from linkage.io.formats.json import parse_json
from linkage.io.formats.sizes import check_node_count

# A networkx graph. networkx is imported lazily, because it is slow to load.
Graph = Any
GraphReader = Callable[[InputFile], Graph]

_NETWORKX_GEXF_TYPES = ("integer", "long", "float", "double", "boolean", "string")


def _wrap_errors(format_name: str) -> Callable[[GraphReader], GraphReader]:
    """Make a reader enforce the size limit, and convert whatever networkx raises to InputError."""

    def decorate_reader(read: GraphReader) -> GraphReader:
        @wraps(read)
        def read_graph(file: InputFile) -> Graph:
            if file.is_larger_than(limits.XML_BYTES):
                max_gigabytes = limits.XML_BYTES // limits.GIGABYTE
                raise InputError(
                    f"a graph file may be at most {max_gigabytes} GB. Save an edge list.", file.name
                )
            try:
                with warnings.catch_warnings(action="ignore"):
                    return read(file)
            except InputError:
                raise
            except Exception as error:
                detail = f"{type(error).__name__}: {str(error)[:100]}"
                raise InputError(f"cannot be read as {format_name} ({detail}).", file.name) from None

        return read_graph

    return decorate_reader


def _parse_xml(file: InputFile) -> tuple[ElementTree.Element, ElementTree.Element]:
    """Return the root of `file` and its only graph element."""
    content = file.read_bytes()
    # UTF-16 interleaves NUL bytes.
    if b"<!ENTITY" in content.replace(b"\0", b""):
        raise InputError("XML entities are not read. Save the graph without them.", file.name)
    root = ElementTree.fromstring(content)
    graphs = root.findall(".//{*}graph")
    if len(graphs) != 1:
        problem = "several graphs, or nested ones" if graphs else "no graph"
        raise InputError(f"this holds {problem}. Save each network in its own file.", file.name)
    return root, graphs[0]


def _convert_to_directed(parent: ElementTree.Element, attribute: str, default: str, directed: str) -> None:
    """Add the reverse of each undirected edge under `parent`, because networkx rejects mixed graphs."""
    for edge in parent.findall("{*}edge"):
        if edge.attrib.pop(attribute, default) != directed:
            reverse = copy.deepcopy(edge)
            reverse.attrib.update(source=edge.attrib["target"], target=edge.attrib["source"])
            parent.append(reverse)


@_wrap_errors("GraphML")
def read_graphml(file: InputFile) -> Graph:
    import networkx

    root, graph = _parse_xml(file)
    if graph.find("{*}edge[@directed]") is not None:
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        _convert_to_directed(graph, "directed", default, "true")
        graph.set("edgedefault", "directed")
    if root.tag == "graphml":
        root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
    return networkx.parse_graphml(ElementTree.tostring(root))


@_wrap_errors("GEXF")
def read_gexf(file: InputFile) -> Graph:
    import networkx

    root, graph = _parse_xml(file)
    default = graph.get("defaultedgetype", "undirected")
    for edges in graph.findall("{*}edges"):
        if default == "mutual" or edges.find("{*}edge[@type]") is not None:
            _convert_to_directed(edges, "type", default, "directed")
            graph.set("defaultedgetype", "directed")
    list_ids = set()
    for attribute in graph.iterfind("{*}attributes[@class='node']/{*}attribute"):
        if attribute.get("type", "").startswith("list"):
            list_ids.add(attribute.get("id"))
    for attribute in graph.iterfind("{*}attributes/{*}attribute"):
        if attribute.get("type") not in _NETWORKX_GEXF_TYPES:
            attribute.set("type", "string")
    for value in graph.iterfind("{*}nodes//{*}attvalue"):
        if value.get("for") in list_ids:
            items = re.split("[,;|]", value.get("value", "").strip("[]"))
            value.set("value", "|".join(item.strip(" '\"") for item in items))
    return networkx.read_gexf(io.BytesIO(ElementTree.tostring(root)))


def _use_labels_as_ids(graph: Graph) -> Graph:
    """Key the nodes by label, as networkx does, if the labels are unique. The number becomes an attribute."""
    import networkx

    labels = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if len(set(labels.values())) < len(graph):
        return graph
    for node, attributes in graph.nodes(data=True):
        attributes["id"] = node
        if not labels[node].isdecimal():
            attributes.setdefault("username", labels[node])
    return networkx.relabel_nodes(graph, labels)


@_wrap_errors("GML")
def read_gml(file: InputFile) -> Graph:
    import networkx

    text = file.read_text().decode()
    if not re.search(r"\bmultigraph\s+\d", text):
        # networkx rejects a repeated edge unless the file declares a multigraph.
        text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    return _use_labels_as_ids(networkx.parse_gml(text, label="id"))


@_wrap_errors("Pajek")
def read_pajek(file: InputFile) -> Graph:
    """Read each section separately, because networkx applies one direction to all of a file's edges."""
    import networkx

    text = re.sub(r"(?m)^\s*(%.*)?(\n|\Z)", "", file.read_text().decode())
    graph = networkx.MultiDiGraph()
    vertex_lines: list[str] = []
    for keyword, arguments, body in re.findall(r"(?m)^ *\*(\w+)(.*)\n?((?:^(?! *\*).+\n?)*)", text):
        keyword = keyword.lower()
        lines = body.splitlines()
        if keyword == "vertices" and not vertex_lines:
            node_count, *first_mode_count = map(int, arguments.split())
            if first_mode_count and re.search(r"(?im)^ *\*matrix", text):
                raise InputError("a two-mode Pajek *Matrix is not supported. Save it with *Edges.", file.name)
            check_node_count(node_count, len(text), file.name)
            graph.add_nodes_from(map(str, range(1, node_count + 1)))
            for line in lines:
                if match := re.match(r'\s*(\d+)\s+(?:"([^"]*)"|(\S+))', line):
                    graph.add_node(match[1], label=match[2] or match[3])
            vertex_lines = [f"*vertices {len(graph)}", *(f"{node} {node}" for node in graph)]
        elif keyword in ("arcs", "edges", "arcslist", "edgeslist", "matrix"):
            if keyword.endswith("list"):
                section = networkx.parse_adjlist(lines, create_using=networkx.MultiDiGraph)
            else:
                section_header = "*matrix" if keyword == "matrix" else "*arcs"
                section = networkx.parse_pajek([*vertex_lines, section_header, *lines])
            edges = list(section.edges(data=True))
            graph.add_edges_from(edges)
            if keyword.startswith("edges"):
                graph.add_edges_from((end, start, attributes) for start, end, attributes in edges)
        elif keyword != "network":
            raise InputError(
                f"the Pajek section {quote_value('*' + keyword)} is not supported here.", file.name
            )
    return _use_labels_as_ids(graph)


@_wrap_errors("node-link JSON")
def read_node_link(file: InputFile) -> Graph:
    import networkx

    data = parse_json(file)
    links = data["links"] if "links" in data else data["edges"]
    ids = [node.get("id", index) for index, node in enumerate(data["nodes"])]
    if all("id" not in node and "name" in node for node in data["nodes"]) and any(
        isinstance(link["source"], str) for link in links
    ):
        # D3's links may refer to nodes by name.
        data["nodes"] = [{**node, "id": node["name"]} for node in data["nodes"]]
    elif _are_links_indices(links, ids):
        # networkx, which writes "multigraph", never changes the type of an id.
        if "multigraph" not in data and not find_graphsage_file(file, "id2idx.json", "id_map.json"):
            _check_indices_are_not_ids(links, ids, file)
        if index_file := find_graphsage_file(file, "id2idx.json"):
            # GAlign and networkAlignment index links by this map, not by the order of the nodes.
            indices = parse_json(index_file)
            ids.sort(key=lambda node: indices[str(node)])
        links = [{**link, "source": ids[link["source"]], "target": ids[link["target"]]} for link in links]
    else:
        # JavaScript converts the integer 1 to the key "1".
        string_ids = {node for node in ids if isinstance(node, str)}
        for link, key in product(links, ("source", "target")):
            if str(link[key]) in string_ids:
                link[key] = str(link[key])
    # networkx 1.x wrote the graph's attributes as a list, which later versions reject.
    return networkx.node_link_graph({**data, "graph": {}, "multigraph": True, "edges": links}, edges="edges")


def find_graphsage_file(graph_file: InputFile, *suffixes: str) -> InputFile | None:
    """Return the existing file named like `graph_file`, with one of `suffixes` in place of G.json."""
    if not graph_file.name.endswith("G.json"):
        return None
    names = (graph_file.name.removesuffix("G.json") + suffix for suffix in suffixes)
    files = (InputFile(graph_file.path.with_name(name.rpartition("/")[2]), name) for name in names)
    return next((file for file in files if file.path.is_file()), None)


def _are_links_indices(links: list[dict[str, Any]], ids: list[Any]) -> bool:
    """Return whether `links` refer to nodes by list index, as networkx 1.x and GraphSAGE wrote them."""
    endpoints = {link[key] for link in links for key in ("source", "target")}
    if not endpoints <= set(range(len(ids))):
        return False
    if not endpoints <= set(ids):
        return True
    # Both readings are valid. networkx writes links in the order of their source nodes.
    index_by_id = {node: index for index, node in enumerate(ids)}
    steps = list(pairwise(link["source"] for link in links))
    is_sorted_by_id = all(index_by_id[left] <= index_by_id[right] for left, right in steps)
    return not is_sorted_by_id and all(left <= right for left, right in steps)


def _check_indices_are_not_ids(links: list[dict[str, Any]], ids: list[Any], file: InputFile) -> None:
    """Raise InputError if the indices in `links`, read as string ids, would name different nodes."""
    indices = {link[key] for link in links for key in ("source", "target")}
    string_ids = {node for node in ids if isinstance(node, str)}
    if set(map(str, indices)) <= string_ids and any(ids[index] != str(index) for index in indices):
        raise InputError(
            "the links hold integers and the nodes have numeric string ids, so a link could refer to ids or "
            "to list indices. Write each link's source and target as the node's id, in quotes.",
            file.name,
        )


@_wrap_errors("an adjacency list")
def read_adjacency_list(file: InputFile) -> Graph:
    import networkx

    lines = re.sub(r"[,;]|:(?=\s)", " ", file.read_text().decode()).split("\n")
    return networkx.parse_adjlist(filter(str.strip, lines), create_using=networkx.DiGraph)
