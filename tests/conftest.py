def pytest_addoption(parser):
    parser.addoption(
        "--every-pair", action="store_true", help="compile every named pair for every CPU"
    )
