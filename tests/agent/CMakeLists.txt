allocwatch_test(agent_test agent)
target_sources(agent_test PRIVATE main.cc)
