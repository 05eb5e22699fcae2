# Used only with --software-deployment-method conda. The variable names a clone or a wheel.
# In a clone, rules/common.smk sets it.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - ${CKNSEQ_SOURCE}
