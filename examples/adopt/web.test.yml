# The last two pass once `ros-mock fix --strict --write web.yml` has been run.
cases:
  - name: three hosts come up
    parameters: {Size: 3}
    expect:
      outputs: {Url: {matches: '^http://'}}
      data: {Ready: {'3': up}}
  - name: a failed install is named
    stubs: {yum: exit 1}
    expect: {status: CREATE_FAILED, reason: {contains: yum}}
  - name: no step fails or hangs in silence
    rehearse: true
