import grimp


def test_no_module_imports_itself_by_way_of_others():
    graph = grimp.build_graph("threadseek", cache_dir=None)
    assert len(graph.modules) > 100
    cycles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ]
    assert cycles == []
