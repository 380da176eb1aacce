allocwatch_test(agent_test agent standin)
target_sources(agent_test PRIVATE main.cc)
