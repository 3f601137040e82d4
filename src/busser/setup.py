"""For colcon. pip installs the library from the repository's pyproject.toml."""

from setuptools import find_packages, setup

setup(
    name="busser",
    version="0.1.0",
    packages=find_packages(),
    package_data={"busser": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/busser"]),
        ("share/busser", ["package.xml"]),
    ],
)
