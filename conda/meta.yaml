{% set name = "coolerdiff" %}
{% set version = "0.3.0" %}

package:
  name: {{ name }}
  version: {{ version }}

source:
  # To submit the recipe, give the `url` and `sha256` of the released sdist here, and `about: home`.
  git_url: ..

build:
  number: 0
  noarch: python
  script: {{ PYTHON }} -m pip install . --no-deps --no-build-isolation --no-cache-dir -vv
  entry_points:
    - coolerdiff = coolerdiff.__main__:main
  run_exports:
    - {{ pin_subpackage(name, max_pin="x.x") }}

requirements:
  host:
    - python >=3.11
    - hatchling >=1.27
    - pip
  run:
    - python >=3.11
    - charset-normalizer >=3.4
    - click >=8.2
    - cooler >=0.10.3
    - flask >=3
    - formulaic >=1
    - h5py >=3.16
    - jinja2 >=3.1.2
    - lazy-loader >=0.4
    - loky >=3.7
    - matplotlib-base >=3.9
    - numba >=0.60
    - numpy >=2.0.1
    - pandas >=2.2.2
    - platformdirs >=4
    - psutil >=5.9.4
    - pyarrow >=17
    - python-isal >=1.6
    - python-zlib-ng >=0.5
    - rdata >=1
    - rich >=13
    - scipy >=1.13
    - threadpoolctl >=3.5
    - werkzeug >=3

test:
  imports:
    - coolerdiff
  commands:
    - coolerdiff --version
    - coolerdiff demo -o demo
    - test -s demo/report.html

about:
  license: MIT
  license_family: MIT
  license_file: LICENSE
  summary: "What changed between Hi-C maps: joint normalization, calibrated calls, HiGlass views"
